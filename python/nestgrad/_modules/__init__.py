"""PyTorch modules as models of the built-in problems, and the rows that they read themselves.

`items`, `rows` and `seeds` work without PyTorch. The other files import it.
"""
