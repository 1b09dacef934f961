"""Speed, memory and load, each as a ratio to a rival measured in the same run."""
