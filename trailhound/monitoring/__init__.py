"""Pure rules that tell a site's real changes from its faults, for checks and revisits."""
