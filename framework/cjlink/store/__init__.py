"""Result folders and their format. It knows no workflow."""
