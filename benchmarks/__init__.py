"""Speed and memory targets, each measured beside its fastest peer."""
