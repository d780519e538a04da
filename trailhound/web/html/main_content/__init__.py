"""The trained classifier behind `boilerplate.select_main_content`."""
