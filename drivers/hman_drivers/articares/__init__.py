"""The commercial H-Man, through the user's own copy of the vendor's .NET library."""
