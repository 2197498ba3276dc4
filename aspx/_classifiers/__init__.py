"""The sorts of classifier. Each has a folder, with its model, builder, search and saved form."""
