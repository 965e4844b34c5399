"""Reports. Each module registers its own with `dispatch.report`, and calls `page.write`."""
