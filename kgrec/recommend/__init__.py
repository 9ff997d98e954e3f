"""The query layer: from ids and filters to ranked items with reasons."""
