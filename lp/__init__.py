"""The linear programs behind ``transitions``: arrays in, arrays out. Private, and unchecked."""
