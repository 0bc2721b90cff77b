"""What each verb does once its call is authorized and no reactor has answered it."""
