"""Tasks in the forms that trainers take: environments to step, data sets, rewards and demonstrations."""
