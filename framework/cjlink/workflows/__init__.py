"""What users do with cjlink: one folder for each workflow, behind one small interface."""
