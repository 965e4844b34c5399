"""Pictures of results. Each module registers its own with `dispatch.plot`, made of Charts."""
