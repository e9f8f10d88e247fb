<PAMDataset>
  <PAMRasterBand band="1">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">42</MDI>
      <MDI key="STATISTICS_MAXIMUM">163</MDI>
      <MDI key="STATISTICS_MEAN">65.288784534711</MDI>
      <MDI key="STATISTICS_STDDEV">10.513338400587</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">70.98</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="2">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">70</MDI>
      <MDI key="STATISTICS_MAXIMUM">254</MDI>
      <MDI key="STATISTICS_MEAN">115.25902794083</MDI>
      <MDI key="STATISTICS_STDDEV">18.256561894648</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">70.98</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="3">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">52</MDI>
      <MDI key="STATISTICS_MAXIMUM">118</MDI>
      <MDI key="STATISTICS_MEAN">68.741613837363</MDI>
      <MDI key="STATISTICS_STDDEV">5.7389478083927</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">70.98</MDI>
    </Metadata>
  </PAMRasterBand>
</PAMDataset>
