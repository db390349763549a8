"""Every step of an audit, ending in a disclosure report."""
