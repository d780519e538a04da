"""Form logins: filling in the form, submitting it, and recognizing responses to a signed-out client."""
