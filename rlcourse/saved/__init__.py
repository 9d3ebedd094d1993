"""What saved notebooks say about a learner's progress. Nothing in them is ever run."""
