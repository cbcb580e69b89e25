"""The local web page: a screen for the participant, and a console for the operator."""
