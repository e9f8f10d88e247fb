"""Units, products, causes, machines, displays and totals. Standard library only."""
