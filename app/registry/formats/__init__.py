"""The stored formats. They import nothing from the classes, so no change there can alter them."""
