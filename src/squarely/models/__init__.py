"""The classic models that follow linear regression, and what they share.

A model binds its data with `tasks`, reads rows through a `Schema`, and returns a subclass of
`base.Model`. Saving, scoring, validation, commands and reports then come from here.
"""
