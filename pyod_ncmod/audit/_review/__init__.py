"""What people get and give back: reports, review sheets, verdicts and corrected copies."""
