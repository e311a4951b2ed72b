"""The eager dispatcher: op declarations, and the binding, validation and execution of calls."""
