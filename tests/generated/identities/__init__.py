"""Small programs that ask whether two things of one name are one thing or two."""
