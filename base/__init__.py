"""What every layer needs: errors, type names, and what the operating system offers."""
