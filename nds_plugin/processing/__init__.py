"""The Processing provider: the same jobs, for the toolbox, batch mode, the modeller and qgis_process."""
