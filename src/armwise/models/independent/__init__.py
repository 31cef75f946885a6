"""What an earning policy believes of arms that say nothing about each other."""
