"""From data to a scored model. The API and the workflow both call these steps."""
