"""Cross-validation, and the choices that it makes."""
