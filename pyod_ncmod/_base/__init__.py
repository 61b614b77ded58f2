"""What every layer needs: checks of arguments, safe writing of files, and stored records."""
