"""Files to tables: their packing, encoding, separators, sheets and lists of records."""
