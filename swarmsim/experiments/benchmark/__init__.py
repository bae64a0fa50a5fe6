"""The open benchmark: its protocol and rules, entering it, and its entries."""
