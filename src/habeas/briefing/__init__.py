"""What an agent is told: its rule files, the rulings that stand, and the answers to its questions."""
