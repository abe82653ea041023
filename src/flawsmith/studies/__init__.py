"""The published studies, each as one function that fills a Notebook."""
