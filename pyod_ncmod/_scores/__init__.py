"""The score: its parts by kind of evidence, then combining, selecting and explaining."""
