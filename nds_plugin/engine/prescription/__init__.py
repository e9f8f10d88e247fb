"""From a probability map to zones and rates, and every rule about a dose."""
