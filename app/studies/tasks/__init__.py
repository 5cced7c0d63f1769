"""What listeners are asked to do with the clips: identify, rate, or tell same from different."""
