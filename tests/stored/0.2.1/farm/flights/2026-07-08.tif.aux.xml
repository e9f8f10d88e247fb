<PAMDataset>
  <PAMRasterBand band="1">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">15</MDI>
      <MDI key="STATISTICS_MAXIMUM">255</MDI>
      <MDI key="STATISTICS_MEAN">65.839602410582</MDI>
      <MDI key="STATISTICS_STDDEV">14.677679881409</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">70.98</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="2">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">23</MDI>
      <MDI key="STATISTICS_MAXIMUM">251</MDI>
      <MDI key="STATISTICS_MEAN">115.00702825389</MDI>
      <MDI key="STATISTICS_STDDEV">16.604068957967</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">70.98</MDI>
    </Metadata>
  </PAMRasterBand>
  <PAMRasterBand band="3">
    <Metadata>
      <MDI key="STATISTICS_MINIMUM">11</MDI>
      <MDI key="STATISTICS_MAXIMUM">178</MDI>
      <MDI key="STATISTICS_MEAN">70.008734444705</MDI>
      <MDI key="STATISTICS_STDDEV">9.0083880160593</MDI>
      <MDI key="STATISTICS_VALID_PERCENT">70.98</MDI>
    </Metadata>
  </PAMRasterBand>
</PAMDataset>
