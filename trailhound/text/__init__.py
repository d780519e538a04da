"""Pure parsing of numbers, dates and currencies in text."""
