"""The programs and the other tools that the recorder is measured and tested against."""
