"""What every app uses: errors, API conventions, stored files and templates."""
