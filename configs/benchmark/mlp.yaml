description: Each task's own recipe, with a perceptron.
training: {network: mlp}
