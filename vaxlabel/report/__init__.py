"""Shows a `Study`: `page` as one HTML file, and `dashboard` live. Both are made of the same sections."""
