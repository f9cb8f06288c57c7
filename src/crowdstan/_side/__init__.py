"""Side information: what is known of the items apart from their votes.

The user's features, classifier and groups are read as ``SideTables``. A ``SideEncoder`` turns
those into a ``Side``, which holds arrays by item.
"""
