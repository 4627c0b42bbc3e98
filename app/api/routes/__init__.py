"""The routes, in the order in which Swagger UI shows them."""
