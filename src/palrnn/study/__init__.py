"""What only the Snakemake workflow needs: its config, its jobs, its tables and its verdicts."""
