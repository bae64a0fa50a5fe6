description: Each task's own recipe, with attention over the agents in sight.
training: {network: attention}
