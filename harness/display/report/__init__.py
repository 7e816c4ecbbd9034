"""What `lab report` says, and its text, Markdown and JSON forms. The page is in dashboard/."""
