description: Each task's own recipe, with attention and memory.
training: {network: recurrent}
