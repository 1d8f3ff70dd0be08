"""What every study needs: errors, settings, files, seeds, devices, loops and intervals."""
