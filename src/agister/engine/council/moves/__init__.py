"""Members' moves: how they are made, recorded, and put back by a resume or a reuse."""
