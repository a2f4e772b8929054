"""Raw text: its characters, its tokens, and the matches of word lists in it."""
