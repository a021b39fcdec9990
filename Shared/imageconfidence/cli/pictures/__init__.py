"""PNG pictures of results, drawn with numpy alone."""
